kernels = files('add_parts_gpu.cl', 'conv_bias_cpu.cl', 'conv_pack.cl', 'conv_winograd_pack.cl')
foreach solver : solvers
  kernels += files(solver + '.cl')
endforeach

embed = [import('python').find_installation(), files('embed.py'), '@OUTPUT@']

kernel_sources = custom_target('kernels', input: kernels, output: 'kernels.c', depfile: 'kernels.c.d',
                               command: [embed, 'grc_kernel_files', '@INPUT@'])
