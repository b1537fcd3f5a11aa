cmt_test_program(oom_causes SOURCES programs/causes.c)
cmt_test_program(oom_peaks SOURCES programs/peaks.c DRIVER)
