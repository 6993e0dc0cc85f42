# The program's file readers, which the tests link too.
reader_sources = files('npy.c', 'problems.c')

cli_sources = files(
  'bench.c',
  'cache.c',
  'devices.c',
  'explain.c',
  'export.c',
  'isolate.c',
  'limits.c',
  'main.c',
  'progress.c',
  'report.c',
  'report_folder.c',
  'report_page.c',
  'report_plan.c',
  'report_steps.c',
  'run.c',
  'shared.c',
  'tune.c',
  'verify.c',
)

# What `gradcl report` times. A result names its suite by the file's stem.
suite_files = files('../../bench/suite.txt', '../../bench/suite_elementwise.txt', '../../bench/suite_matrix.txt',
                    '../../bench/suite_movement.txt')
cli_sources += custom_target('suites', input: suite_files, output: 'suites.c',
                             command: [embed, 'cli_suite_files', '@INPUT@'])
