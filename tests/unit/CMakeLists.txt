# Each LAYER/test_NAME.c is a cmocka program, unit_LAYER_NAME, linked with its layer and with the
# C files of LAYER/support. It runs in its build folder; CMT_SOURCE_DIR leads to its data.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_custom_target(unit_tests) # `all` leaves them out.
set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)

# The tests of analysis and of growth make their recordings with the ledger.
set(analysis_layers cmt_analysis cmt_ledger)
set(growth_layers cmt_analysis cmt_ledger)

foreach(layer common recording ledger report analysis growth render)
  if(NOT ${layer}_layers)
    set(${layer}_layers cmt_${layer})
  endif()
  add_library(unit_${layer}_settings INTERFACE)
  target_link_libraries(unit_${layer}_settings INTERFACE
    ${${layer}_layers} cmt_settings PkgConfig::CMOCKA Threads::Threads m)
  target_compile_definitions(unit_${layer}_settings INTERFACE
    CMT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

  file(GLOB tests CONFIGURE_DEPENDS ${layer}/test_*.c)
  file(GLOB helpers CONFIGURE_DEPENDS ${layer}/support/*.c)
  set(libraries unit_${layer}_settings)
  if(helpers)
    add_library(unit_${layer}_helpers STATIC ${helpers})
    target_link_libraries(unit_${layer}_helpers PUBLIC unit_${layer}_settings)
    target_include_directories(unit_${layer}_helpers PUBLIC ${layer}/support)
    set(libraries unit_${layer}_helpers)
  endif()

  foreach(source IN LISTS tests)
    string(REGEX REPLACE ".*/test_(.*)\\.c$" "unit_${layer}_\\1" name ${source})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${libraries})
    add_dependencies(unit_tests ${name})
    # The tests run side by side, and write files of the same names.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/files/${name})
    add_test(NAME ${name} COMMAND ${name}
      WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/files/${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 120 LABELS ${layer})
  endforeach()
endforeach()
