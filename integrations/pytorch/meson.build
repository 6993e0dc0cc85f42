add_languages('cpp', native: false)
described = run_command(get_option('pytorch'), '-E', files('describe_pytorch.py'), check: false)
if described.returncode() != 0
  error('@0@ cannot describe its PyTorch: @1@'.format(get_option('pytorch'), described.stderr()))
endif
pytorch = described.stdout().strip().split('\n\n')

device_sources = files(
  'allocator.cpp', 'attention.cpp', 'autocast.cpp', 'call.cpp', 'copies.cpp', 'devices.cpp', 'dispatch.cpp',
  'faults.cpp', 'generator.cpp', 'hooks.cpp', 'launching.cpp', 'library.cpp', 'recording.cpp', 'replay.cpp',
  'tensors.cpp',
)

device_folder = get_option('libdir')
if get_option('python')
  device_folder = import('python').find_installation(pure: false).get_install_dir() / 'gradcl/torch'
endif

# It is named for the one PyTorch that can load it, and finds gradcl's functions in the package's copy of the library.
# PyTorch's headers take most of the time, so they are read once.
device = shared_module('gradcl_torch-' + pytorch[0], device_sources, include_directories: public_headers,
              cpp_args: pytorch[1].split('\n') + ['-Wno-missing-field-initializers', '-g1'],
              link_args: pytorch[2].split('\n'), gnu_symbol_visibility: 'inlineshidden',
              override_options: ['cpp_std=c++20', 'unity=on', 'unity_size=100'], name_prefix: 'lib', name_suffix: 'so',
              install: true, install_dir: device_folder)
alias_target('pytorch', device)
