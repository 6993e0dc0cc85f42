py = import('python').find_installation(pure: false)
caches = []
foreach folder : ['', 'onnxruntime', 'torch', 'torch/_device', 'torch/_device/compiling', 'torch/_device/lowerings']
  caches += folder / '__pycache__'
endforeach
install_subdir('gradcl', install_dir: py.get_install_dir(),
               exclude_directories: caches)

# The package's own copy of the library, under one name on every platform.
shared_module('gradcl', link_whole: library_gradcl.get_static_lib(), dependencies: dependencies, name_prefix: 'lib',
              name_suffix: 'so', install: true, install_dir: py.get_install_dir() / 'gradcl')
