include(support/programs.cmake)

# What is installed, without the tests.
add_custom_target(product)
get_directory_property(parts DIRECTORY ${PROJECT_SOURCE_DIR} SUBDIRECTORIES)
list(FILTER parts INCLUDE REGEX "/src/[a-z]+$")
foreach(part IN LISTS parts)
  get_directory_property(targets DIRECTORY ${part} BUILDSYSTEM_TARGETS)
  if(targets)
    add_dependencies(product ${targets})
  endif()
endforeach()

# Each area of tests that has something to build brings its own CMakeLists.txt.
file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area IN LISTS areas)
  get_filename_component(folder ${area} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
