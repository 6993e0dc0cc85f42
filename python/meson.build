py = import('python').find_installation(pure: false)
install_subdir('gradcl', install_dir: py.get_install_dir(),
               exclude_directories: ['__pycache__', 'torch/__pycache__', 'onnxruntime/__pycache__'])

# The package's own copy of the library, under one name on every platform.
shared_module('gradcl', link_whole: library_gradcl.get_static_lib(), dependencies: dependencies, name_prefix: 'lib',
              name_suffix: 'so', install: true, install_dir: py.get_install_dir() / 'gradcl')
