find_package(ZLIB REQUIRED)

cmt_sources(sources)
add_library(cmt_render STATIC ${sources})
target_link_libraries(cmt_render PUBLIC cmt_report PRIVATE ZLIB::ZLIB)

# Builds files of html/ into the library, as one array.
function(cmt_embed name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  list(JOIN ARGN "," files)
  list(TRANSFORM ARGN PREPEND html/ OUTPUT_VARIABLE inputs)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DFILES=${files} -DOUTPUT=${output} -P embed.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/html
    DEPENDS ${inputs} html/embed.cmake
    VERBATIM)
  target_sources(cmt_render PRIVATE ${output})
endfunction()

cmt_embed(html_page page.html)
cmt_embed(html_style style.css)
cmt_embed(html_script words.js elements.js finding.js timeline.js flame.js tables.js
  segments.js memory.js page.js)
