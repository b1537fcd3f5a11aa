# Each file here is a program of its own. They land beside the test programs, in tests/shared.

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp *.cu)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  cmt_test_program(${name} SOURCES ${source} STATIC_TOO)
endforeach()
cmt_test_program(trainer_fixed SOURCES trainer.cu STATIC_TOO OPTIONS -DFIXED)
