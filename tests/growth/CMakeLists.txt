cmt_test_program(nvtx_ranges SOURCES nvtx_ranges.c OPTIONS -I${PROJECT_SOURCE_DIR}/tests/support)
