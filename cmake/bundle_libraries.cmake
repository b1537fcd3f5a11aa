# Copies the libraries that an installed tree needs, except glibc's, into its lib/cumemtrace. Their
# licences and a note on where to get their source go into share/doc. It runs while installing, or
# by itself:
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
  run(dpkg-query --show [[--showformat=${source:Package}=${source:Version}\n]] ${package})
  string(REGEX MATCH "^[^\n]+" source "${output}")
  run(sh -c [[. /etc/os-release && echo "$PRETTY_NAME"]])
  file(WRITE ${licences}/${package}/SOURCE
    "This was built from the package ${package} of ${output}.\n"
    "On that system, `apt-get source ${source}` fetches its complete source.\n"
    "Debian keeps every earlier version at https://snapshot.debian.org/, and Ubuntu at\n"
    "https://launchpad.net/ubuntu/.\n")
endfunction()

# elfutils is under the LGPL 3, which adds to the GPL 3 and asks for both texts, or under the GPL 2.
# Its conda package has only the first. The recipe holds the patches that the library was built with.
function(complete_elfutils_licence folder version unpacked)
  foreach(name GPL-2 GPL-3 LGPL-3)
    file(COPY /usr/share/common-licenses/${name} DESTINATION ${folder})
  endforeach()
  file(COPY ${unpacked}/info/recipe DESTINATION ${folder} PATTERN rendered_recipe.yaml EXCLUDE)
  file(WRITE ${folder}/SOURCE
    "cumemtrace uses libdw and libelf from elfutils ${version}, under the LGPL, version 3 or later.\n"
    "Their source is https://sourceware.org/elfutils/ftp/${version}/elfutils-${version}.tar.bz2,\n"
    "with the patches and build scripts in the folder recipe. The copies in lib/cumemtrace differ\n"
    "only in their names and search paths, and you may replace them with your own builds.\n")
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
    if(package STREQUAL elfutils)
      complete_elfutils_licence(${licences}/${package}-${version} ${version} ${unpacked})
    endif()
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

# These two are compiled in. The part of libiberty that is under the LGPL is libiberty-rust.so.
copy_debian_licence(libiberty-dev)
file(COPY /usr/share/common-licenses/LGPL-2 /usr/share/common-licenses/LGPL-2.1
     DESTINATION ${licences}/libiberty-dev)
copy_debian_licence(uthash-dev)
