# Copies the libraries that an installed tree needs, but for glibc's, into its lib/cumemtrace, and
# their licences into share/doc. Runs while installing, or by itself:
#
#   cmake -DCMAKE_INSTALL_PREFIX=TREE [-DCONDA_PREFIX=DIR] -P bundle_libraries.cmake
#
# The libraries come from the conda environment if one is named, else from Debian's packages.

cmake_policy(VERSION 3.20)
set(tree $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
set(private ${tree}/lib/cumemtrace)
set(licences ${tree}/share/doc/cumemtrace/licenses)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(copy_debian_licence package)
  file(REAL_PATH /usr/share/doc/${package}/copyright copyright)
  file(INSTALL ${copyright} DESTINATION ${licences}/${package} MESSAGE_NEVER)
  file(READ ${copyright} text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" cited "${text}")
  if(cited)
    file(COPY ${cited} DESTINATION ${licences}/${package} FOLLOW_SYMLINK_CHAIN)
  endif()
endfunction()

function(copy_licence_of library)
  get_filename_component(name ${library} NAME)
  if(CONDA_PREFIX)
    file(GLOB records ${CONDA_PREFIX}/conda-meta/*.json)
    run(grep -lF "\"lib/${name}\"" ${records})
    file(READ ${output} record)
    string(JSON package GET "${record}" name)
    string(JSON version GET "${record}" version)
    string(JSON unpacked GET "${record}" extracted_package_dir)
    file(COPY ${unpacked}/info/licenses/ DESTINATION ${licences}/${package}-${version})
  else()
    run(dpkg-query --search "*-linux-gnu/${name}")
    string(REGEX MATCH "^[^:]+" package "${output}")
    copy_debian_licence(${package})
  endif()
endfunction()

function(locate name result)
  if(CONDA_PREFIX)
    set(output ${CONDA_PREFIX}/lib/${name})
  else()
    run(cc -print-file-name=${name})
  endif()
  file(REAL_PATH ${output} path)
  set(${result} ${path} PARENT_SCOPE)
endfunction()

# Each copy gets a name of our own: a traced program that loads the library by its usual name must
# get the system's, not the one that the tracer has brought into the process.
function(bundle name copy)
  if(NOT EXISTS ${private}/${copy})
    locate(${name} original)
    file(INSTALL ${original} DESTINATION ${private} RENAME ${copy} TYPE PROGRAM MESSAGE_NEVER)
    run(patchelf --set-soname cumemtrace-${name} ${private}/${copy})
    bundle_needs_of(${private}/${copy} "$ORIGIN")
    copy_licence_of(${original})
  endif()
endfunction()

function(bundle_needs_of file search_path)
  run(patchelf --print-needed ${file})
  string(REPLACE "\n" ";" needed "${output}")
  list(FILTER needed EXCLUDE REGEX "^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s)\\.so|cumemtrace-)")
  foreach(name IN LISTS needed)
    bundle(${name} cumemtrace-${name})
    run(patchelf --replace-needed ${name} cumemtrace-${name} ${file})
  endforeach()
  run(patchelf --set-rpath ${search_path} ${file})
endfunction()

# conda's compiler adds its own folder to the search path of all that it links.
function(keep_relative_search_path file)
  run(patchelf --print-rpath ${file})
  string(REPLACE ":" ";" folders "${output}")
  list(FILTER folders INCLUDE REGEX "^\\$ORIGIN")
  if(folders)
    list(JOIN folders ":" search_path)
    run(patchelf --set-rpath ${search_path} ${file})
  else()
    run(patchelf --remove-rpath ${file})
  endif()
endfunction()

file(GLOB_RECURSE installed ${tree}/lib/*)
foreach(file IN LISTS installed)
  file(READ ${file} magic LIMIT 4 HEX)
  if(magic STREQUAL 7f454c46)
    keep_relative_search_path(${file})
  endif()
endforeach()

bundle_needs_of(${tree}/bin/cumemtrace "$ORIGIN/../lib/cumemtrace")
bundle(libunwind.so.8 libunwind.so.8)

# These two are compiled in.
copy_debian_licence(libiberty-dev)
copy_debian_licence(uthash-dev)
