# cmake -DNAME=symbol -DFILES=a,b -DOUTPUT=file.c -P embed.cmake
# Writes the files, one after the other, as a null-ended C array.
string(REPLACE "," ";" files "${FILES}")
set(bytes "")
foreach(file IN LISTS files)
  file(READ "${file}" content HEX)
  string(APPEND bytes "${content}")
endforeach()
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
file(WRITE "${OUTPUT}" "const unsigned char ${NAME}[] = {\n${bytes}0};\n")
