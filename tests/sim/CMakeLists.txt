file(GLOB topics CONFIGURE_DEPENDS conformance/*.c conformance/*.cu)
cmt_test_program(conformance SOURCES ${topics} STATIC_TOO DRIVER)
cmt_test_program(sim_settings SOURCES settings.c STATIC_TOO DRIVER
                 OPTIONS -I${PROJECT_SOURCE_DIR}/tests/support)
