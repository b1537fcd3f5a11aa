cmt_test_program(oom_causes SOURCES programs/causes.c)
cmt_test_program(oom_peaks SOURCES programs/peaks.c DRIVER)
cmt_test_program(oom_loops SOURCES programs/loops.c)
cmt_test_program(oom_budget SOURCES programs/budget.c)
