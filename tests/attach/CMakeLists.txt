cmt_test_program(attach-server STATIC_TOO SOURCES programs/server.cpp)
cmt_test_program(attach-busy SOURCES programs/busy.c OPTIONS -O2)
