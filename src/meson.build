library_sources = files(
  'core/element.c',
  'core/error.c',
  'core/files.c',
  'core/plan.c',
  'core/system.c',
  'core/tensor.c',
  'core/text.c',
  'ops/conv.c',
  'ops/coordinates.c',
  'ops/line_print.c',
  'ops/line_read.c',
  'ops/operators.c',
  'ops/pool.c',
  'ops/problem.c',
  'ops/resample.c',
  'ops/spec.c',
  'reference/conv.c',
  'reference/pool.c',
  'reference/reference.c',
  'reference/resample.c',
  'solvers/axis_map.c',
  'solvers/choose.c',
  'solvers/conv_geometry.c',
  'solvers/conv_patch.c',
  'solvers/lane_plan.c',
  'solvers/row_axes.c',
  'solvers/row_plan.c',
  'solvers/row_terms.c',
  'solvers/shared.c',
  'backend/cl_errors.c',
  'backend/devices.c',
  'backend/launch.c',
  'backend/link.c',
  'backend/memory.c',
  'backend/programs.c',
  'backend/queue.c',
  'backend/quirks.c',
  'runtime/buffer.c',
  'runtime/context.c',
  'runtime/op.c',
  'runtime/run.c',
  'runtime/stream.c',
  'runtime/weights.c',
  'tune/check.c',
  'tune/sample.c',
  'tune/trial.c',
  'tune/verify.c',
  'compat/directml.c',
)

solver_names = []
foreach solver : solvers
  library_sources += files('solvers' / solver + '.c')
  solver_names += 'grc_solver_' + solver
endforeach
library_sources += configure_file(input: 'solvers/registry.c.in', output: 'registry.c', configuration: {
  'NAMES': ', '.join(solver_names),
  'ADDRESSES': '&' + ', &'.join(solver_names),
})

# The program's file readers, which the tests link too.
reader_sources = files('cli/npy.c', 'cli/problems.c')

cli_sources = files(
  'cli/affinity.c',
  'cli/bench.c',
  'cli/devices.c',
  'cli/explain.c',
  'cli/main.c',
  'cli/run.c',
  'cli/shared.c',
  'cli/verify.c',
)
