cmt_test_program(every_copy SOURCES every_copy.c STATIC_TOO
                 OPTIONS -I${PROJECT_SOURCE_DIR}/tests/support)
