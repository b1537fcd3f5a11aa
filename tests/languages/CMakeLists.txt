# The tests compile their own programs. A GPU machine may have no Go, so this one is built for it.
find_program(GO go)
if(GO AND NOT CMAKE_CROSSCOMPILING)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/trainer.go)
  set(program ${PROJECT_BINARY_DIR}/tests/shared/go-trainer)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 headers)
  set(libraries ${CUDAToolkit_LIBRARY_DIR})
  add_custom_command(OUTPUT ${program} DEPENDS ${source} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env CGO_ENABLED=1 "CGO_CFLAGS=-g -O2 -I${headers}"
      "CGO_LDFLAGS=-L${libraries} -Wl,--enable-new-dtags,-rpath,${libraries}"
      ${GO} build -o ${program} ${source})
  add_custom_target(go_trainer DEPENDS ${program})
  add_dependencies(gpu_test_programs go_trainer)
endif()
