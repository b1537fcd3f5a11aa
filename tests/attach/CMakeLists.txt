cmt_test_program(attach-server STATIC_TOO SOURCES programs/server.cpp)
cmt_test_program(attach-busy SOURCES programs/busy.c OPTIONS -O2)
cmt_test_program(attach-cramped SOURCES programs/cramped.c NO_RUNTIME LINK -pthread -Wl,-z,now)
