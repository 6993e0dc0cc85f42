cunit = dependency('cunit', required: get_option('tests'))
if not cunit.found()
  subdir_done()
endif

python = import('python').find_installation()
test_env = {
  'GRADCL_CACHE_DIR': meson.current_build_dir() / 'cache',
  'GRADCL_PROGRAM': program.full_path(),
  'PYTHONDONTWRITEBYTECODE': '1',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'support/leaks.supp',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  # PoCL would compile each kernel twice: for its group size, and for the cached binary.
  'POCL_WORK_GROUP_SPECIALIZATION': '0',
  # PoCL's LLVM replaces the signal stack that ASan would unmap at exit.
  'ASAN_OPTIONS': 'use_sigaltstack=0',
}

wrapped = '''malloc calloc realloc free clGetPlatformInfo clGetDeviceInfo clGetCommandQueueInfo clGetMemObjectInfo
  clGetEventInfo clGetProgramInfo clGetPlatformIDs clGetDeviceIDs clBuildProgram clSetKernelArg clFlush clFinish
  clWaitForEvents clRetainContext clRetainCommandQueue clRetainMemObject clRetainEvent clEnqueueMarkerWithWaitList
  clEnqueueBarrierWithWaitList clEnqueueUnmapMemObject clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer
  clEnqueueFillBuffer clEnqueueNDRangeKernel clEnqueueMapBuffer clCreateContext clCreateCommandQueue clCreateBuffer
  clCreateKernel clCreateProgramWithSource clCreateProgramWithBinary clReleaseContext clReleaseCommandQueue clReleaseMemObject
  clGetKernelWorkGroupInfo clReleaseProgram clReleaseKernel clReleaseEvent'''.split()
faults_dep = declare_dependency(sources: 'support/faults.c', link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped))

mocked = '''clGetPlatformIDs clGetDeviceIDs clGetPlatformInfo clGetDeviceInfo clGetKernelWorkGroupInfo clCreateBuffer
  clCreateProgramWithSource clEnqueueNDRangeKernel clFlush clEnqueueFillBuffer clEnqueueCopyBuffer
  clEnqueueWriteBuffer clCreateProgramWithBinary clGetProgramInfo clFinish'''.split()
mock_dep = declare_dependency(sources: 'support/mock_driver.c', link_args: '-Wl,--wrap=' + ',--wrap='.join(mocked))

source_folder = declare_dependency(compile_args: '-DSOURCE_FOLDER="@0@"'.format(meson.project_source_root()))
networks_dep = declare_dependency(sources: 'support/networks.c')
suites = {
  'solvers/reference': [], 'solvers/solvers': [],
  'solvers/gpu_plans': source_folder, 'solvers/known_answers': [], 'solvers/gradients': [],
  'solvers/awkward_data': [], 'solvers/cpu_paths': [], 'conv/winograd': [],
  'solvers/large': [], 'index/index': [], 'window/long_axes': [], 'elementwise/elementwise': [],
  'elementwise/scalars': [], 'matmul/matmul': [], 'rows/rows': [], 'attention/attention': [], 'runtime/api': [],
  'runtime/directml': [], 'runtime/lines': [], 'runtime/tuning': [], 'model/derivatives': networks_dep,
  'model/layers': networks_dep, 'model/model_files': networks_dep,
  'model/sequences': networks_dep, 'project/released': [source_folder, networks_dep],
}
if host_machine.system() == 'linux'
  suites += {'runtime/faults': faults_dep, 'runtime/bundles': faults_dep, 'runtime/threads': mock_dep,
             'fragments/fragments': mock_dep,
             'runtime/drivers': [mock_dep, networks_dep], 'model/models': [faults_dep, networks_dep],
             'graph/graph': faults_dep}
endif

support_dep = declare_dependency(sources: ['support/main.c', 'support/support.c'], include_directories: 'support',
                                 dependencies: [internal_dep, cunit])
# The sweeps compile hundreds of kernels, so ./dev runs them apart.
groups = {'large': 'large', 'reference': ['sweeps', 'reference'], 'gradients': 'sweeps', 'derivatives': 'sweeps',
          'fragments': 'sweeps', 'index': 'sweeps', 'cpu_paths': 'sweeps'}
foreach path, extra : suites
  folder = path.split('/')[0]
  name = path.split('/')[1]
  runner = executable('test_' + name, folder / 'test_' + name + '.c', c_args: '-DSUITE_TESTS=' + name + '_tests',
                      dependencies: [support_dep, extra])
  # These cache no binaries, and run the code that users get without gradcl_prepare_drivers.
  specialized = folder == 'solvers' and name != 'cpu_paths' ? {'POCL_WORK_GROUP_SPECIALIZATION': '1'} : {}
  test(name, runner, env: test_env + specialized, timeout: 900, suite: groups.get(name, 'default'))
endforeach

unsanitized = get_option('b_sanitize') == 'none'
test('cli', python, args: files('cli/test_cli.py'), env: test_env, depends: program, timeout: 600, suite: 'default')
if unsanitized and host_machine.system() == 'linux'
  bad_driver = shared_module('bad_driver', 'support/bad_driver.c', dependencies: [
    opencl.partial_dependency(compile_args: true, includes: true), cc.find_library('dl', required: false)])
  foreach name : ['cache', 'report', 'process_limits']
    test(name, python, args: files('cli/test_' + name + '.py'), env: test_env + {'BAD_DRIVER': bad_driver.full_path()},
         depends: [program, bad_driver], timeout: 600, suite: 'default')
  endforeach
  test('installed', files('project/installed.sh'), args: meson.project_build_root(), env: test_env, timeout: 120,
       suite: 'default')
endif
if is_variable('upscale')
  test('upscale', python, args: files('project/test_upscale.py'), env: test_env + {'UPSCALE': upscale.full_path()},
       depends: upscale, timeout: 120, suite: 'default')
endif

with_numpy = find_program(get_option('test_python'), required: false)
if unsanitized and with_numpy.found() and run_command(with_numpy, '-c', 'import numpy', check: false).returncode() == 0
  package = {'PYTHONPATH': meson.project_source_root() / 'python',
             'GRADCL_LIBRARY': library_gradcl.get_shared_lib().full_path()}
  foreach name, folder : {'python': 'python', 'movement': 'python', 'functions': 'elementwise', 'names': 'project',
                          'kernel_sources': 'project', 'docs': 'project', 'bench_layers': 'project', 'compiling': 'graph'}
    test(name, with_numpy, args: files(folder / 'test_' + name + '.py'), env: test_env + package,
         depends: [program, library_gradcl.get_shared_lib()], timeout: 600, suite: 'default')
  endforeach
  foreach name, group : {'layout': 'default', 'examples': 'default', 'formulas': 'sweeps'}
    test('directml_' + name, with_numpy, args: files('directml/test_' + name + '.py'),
         env: test_env + package + {'CC': ' '.join(cc.cmd_array())}, depends: library_gradcl.get_shared_lib(),
         timeout: 900, suite: group)
  endforeach
  helpers = environment(test_env + package)
  helpers.append('PYTHONPATH', meson.current_source_dir() / 'directml')
  test('directml_steps', with_numpy, args: files('runtime/test_directml_steps.py'), env: helpers,
       depends: library_gradcl.get_shared_lib(), timeout: 900, suite: 'sweeps')
endif

foreach target : ['line', 'table', 'npy', 'model']
  if get_option('fuzz')
    executable('fuzz_' + target, 'fuzz/fuzz_' + target + '.c', reader_sources, link_args: '-fsanitize=fuzzer',
               dependencies: internal_dep)
  else
    static_library('fuzz_' + target, 'fuzz/fuzz_' + target + '.c', dependencies: internal_dep)
  endif
endforeach

add_test_setup('default', exclude_suites: 'large', is_default: true)
