# Writes OUTPUT, a C file that holds each file of FOLDER as src/gpu/sources.h describes.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(arrays "")
set(entries "")
foreach(name ${names})
  string(MAKE_C_IDENTIFIER ${name} array)
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
  string(APPEND arrays "static const char ${array}[] = {${bytes}0};\n")
  string(APPEND entries "{\"${name}\", ${array}},\n")
endforeach()
file(WRITE ${OUTPUT}
  "#include \"gpu/sources.h\"\n${arrays}const ol_source_file ol_source_files[] = {\n${entries}{0}};\n")
