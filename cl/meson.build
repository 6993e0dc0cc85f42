# Kernels that are no solver's own.
kernels = files('common/add_parts_gpu.cl', 'conv/conv_bias_cpu.cl', 'conv/conv_pack.cl', 'conv/conv_winograd_pack.cl',
                'conv/conv_pack_gpu.cl', 'conv/conv_list_pixels_gpu.cl',
                'matmul/matmul_pack.cl', 'attention/attention_rows_cpu.cl', 'index/add_up.cl',
                'index/list_targets.cl', 'index/merge_runs.cl', 'index/scatter_in_order.cl')
foreach folder, names : solvers + tiered_solvers
  foreach name : folder == 'composed' ? [] : names
    kernels += files(folder / name + '.cl')
  endforeach
endforeach

embed = [import('python').find_installation(), files('embed.py'), '@OUTPUT@']

kernel_sources = custom_target('kernels', input: kernels, output: 'kernels.c', depfile: 'kernels.c.d',
                               command: [embed, 'grc_kernel_files', '@INPUT@'])
