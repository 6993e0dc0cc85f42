tables = files()

table_sources = custom_target('tables', input: tables, output: 'tables.c', command: [embed, 'grc_table_files', tables])
