cmt_test_program(actor SOURCES actor.c STATIC_TOO)
