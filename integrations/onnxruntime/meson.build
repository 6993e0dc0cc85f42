onnxruntime_headers = []
foreach folder : ['include/onnxruntime/core/session', 'include/onnxruntime', 'include']
  if import('fs').exists(get_option('onnxruntime') / folder / 'onnxruntime_c_api.h')
    onnxruntime_headers = ['-isystem', get_option('onnxruntime') / folder]
  endif
endforeach
if not cc.has_header_symbol('onnxruntime_c_api.h', 'OrtKernelImpl', args: onnxruntime_headers)
  error('The provider needs the headers of ONNX Runtime 1.24 or later, in @0@/include'.format(get_option('onnxruntime')))
endif

provider_sources = files(
  'apply.c', 'arena.c', 'build.c', 'cache.c', 'capability.c', 'host.c', 'model.c', 'ort.c', 'partition.c', 'places.c',
  'plugin.c', 'provider.c', 'segment.c', 'tracer.c', 'value.c',
  'operators/attention.c', 'operators/creation.c', 'operators/elementwise.c', 'operators/images.c',
  'operators/indexing.c', 'operators/movement.c', 'operators/norms.c', 'operators/products.c', 'operators/recurrent.c',
  'operators/rows.c', 'operators/shapes.c', 'operators/table.c', 'operators/windows.c',
)

provider_folder = get_option('libdir')
if get_option('python')
  provider_folder = import('python').find_installation(pure: false).get_install_dir() / 'gradcl/onnxruntime'
endif

# One file with its own gradcl inside, since programs load it by its path.
provider = shared_module('gradcl_onnxruntime', provider_sources, c_args: onnxruntime_headers,
                         include_directories: public_headers, link_with: library_gradcl.get_static_lib(),
                         link_args: cc.get_supported_link_arguments('-Wl,--exclude-libs,ALL'),
                         dependencies: dependencies, gnu_symbol_visibility: 'hidden', name_prefix: 'lib',
                         name_suffix: 'so', install: true, install_dir: provider_folder)
