project('gradcl', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
        default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  cc.get_supported_arguments('-Wpedantic', '-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-Wvla',
                             '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wno-missing-field-initializers',
                             '-Wno-format-truncation'),
  '-D_XOPEN_SOURCE=700', '-D_FILE_OFFSET_BITS=64', '-DCL_TARGET_OPENCL_VERSION=120',
  '-DGRC_VERSION="@0@"'.format(meson.project_version()),
  language: 'c')

opencl = dependency('OpenCL')
libm = cc.find_library('m', required: false)
dependencies = [opencl, dependency('jansson', version: '>=2.11'),
                dependency('libxxhash', version: '>=0.8'), dependency('threads'), libm]
public_headers = include_directories('include')
all_headers = include_directories('include', 'src')

# Each solver is src/solvers/FOLDER/NAME.c and cl/FOLDER/NAME.cl. A family of operators names the folder that serves it.
solvers = {
  'conv': [
    'conv_tiles_cpu',
    'conv_rows_cpu',
    'conv_depthwise_cpu',
    'conv_planes_cpu',
    'conv_pointwise_cpu',
    'conv_winograd_cpu',
    'conv_weights_cpu',
    'conv_weights_winograd_cpu',
    'conv_weights_pointwise_cpu',
    'conv_product_cpu',
    'conv_scatter_cpu',
    'conv_tiles_gpu',
    'conv_winograd_gpu',
    'conv_rows_gpu',
    'conv_weights_tiles_gpu',
    'conv_gemm_gpu',
    'conv_direct_gpu',
    'conv_weights_gemm_gpu',
    'conv_weights_direct_gpu',
    'conv_generic',
    'conv_weights_generic',
  ],
  'window': [
    'separable_cpu',
    'separable_lanes_cpu',
    'max_pool_lanes_cpu',
    'planes_cpu',
    'max_pool_grad_planes_cpu',
    'max_pool_cpu',
    'max_pool_grad_cpu',
    'separable_gpu',
    'max_pool_gpu',
    'max_pool_grad_gpu',
    'max_pool_indexed_gpu',
    'max_pool_blocks_gpu',
    'long_axis_cpu',
    'long_axis_gpu',
    'pool_generic',
    'resample_generic',
  ],
  'matmul': [
    'matmul_tiles_cpu',
    'matmul_thin_cpu',
    'matmul_tiles_gpu',
    'matmul_gemm_gpu',
    'matmul_thin_gpu',
    'matmul_generic',
  ],
  'rows': [
    'rows_cpu',
    'rows_gpu',
    'rows_generic',
  ],
  'attention': [
    'attention_cpu',
    'attention_grad_cpu',
    'attention_matrix_gpu',
    'attention_gpu',
    'attention_grad_gpu',
    'attention_generic',
  ],
  'elementwise': [
    'permute_cpu',
    'permute_gpu',
    'pointwise_cpu',
    'pointwise_gpu',
    'pointwise_generic',
  ],
}

# Each of these files has three: NAME_cpu, NAME_gpu and NAME_generic. Composed operators have no kernel.
tiered_solvers = {
  'index': ['move', 'scatter', 'sort', 'nonzero'],
  'sampling': ['grid', 'region_align', 'region_max'],
  'random': ['random'],
  'composed': ['composed'],
}

subdir('cl')
subdir('tuning')
subdir('src')

library_gradcl = both_libraries('gradcl', library_sources, kernel_sources, table_sources,
                                include_directories: all_headers, c_args: '-DGRADCL_BUILDING',
                                dependencies: dependencies, gnu_symbol_visibility: 'hidden',
                                version: meson.project_version(), soversion: '0', install: not get_option('python'))
gradcl_dep = declare_dependency(link_with: library_gradcl, include_directories: public_headers)
internal_dep = declare_dependency(link_with: library_gradcl.get_static_lib(), include_directories: all_headers,
                                  dependencies: dependencies)
meson.override_dependency('gradcl', gradcl_dep)
program = executable('gradcl', cli_sources, reader_sources, dependencies: internal_dep, install: true)

if get_option('onnxruntime') != ''
  subdir('integrations/onnxruntime')
endif

if get_option('pytorch') != ''
  subdir('integrations/pytorch')
endif

if get_option('python')
  subdir('python')
  subdir_done()
endif

install_subdir('include/gradcl', install_dir: get_option('includedir'))
import('pkgconfig').generate(library_gradcl, description: 'Neural-network operators and their gradients for OpenCL')

cmake_folder = get_option('libdir') / 'cmake/gradcl'
foreach name : ['gradclConfig.cmake', 'gradclConfigVersion.cmake']
  configure_file(input: 'src' / name + '.in', output: name, install_dir: cmake_folder, configuration: {
    'LIBRARIES': get_option('prefix') / get_option('libdir'),
    'HEADERS': get_option('prefix') / get_option('includedir'),
    'VERSION': meson.project_version(),
  })
endforeach

if not meson.is_subproject()
  subdir('examples')
  subdir('bench')
  subdir('tests')
endif
