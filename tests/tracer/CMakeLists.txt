cmt_test_program(tracer-charged STATIC_TOO SOURCES charged.cu OPTIONS -I${PROJECT_SOURCE_DIR}/tests/support)
cmt_test_program(tracer-steps SOURCES steps.c OPTIONS -I${PROJECT_SOURCE_DIR}/tests/support)
