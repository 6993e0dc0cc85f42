if get_option('examples').disabled()
  subdir_done()
endif

executable('quickstart', 'quickstart.c', dependencies: gradcl_dep)
executable('classify', 'classify.c', dependencies: gradcl_dep)

stb = dependency('stb', required: get_option('examples'), include_type: 'system')
if stb.found()
  upscale = executable('upscale', 'upscale.c', dependencies: [gradcl_dep, stb, libm])
endif

zlib = dependency('zlib', required: get_option('examples'))
if stb.found() and zlib.found()
  executable('denoise', 'denoise.c', dependencies: [gradcl_dep, stb, zlib, libm])
endif

# Only compiled: its test links it with the ONNX Runtime that Python has.
if is_variable('onnxruntime_headers')
  static_library('onnx_example', 'onnx.c', c_args: onnxruntime_headers, include_directories: public_headers)
endif
