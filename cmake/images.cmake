# ImageDecoder is built by default where its libraries are found, and never into a minimal build.
if(ORLOP_MINIMAL)
  set(ORLOP_IMAGE_DECODER OFF)
  return()
endif()

find_package(JPEG QUIET)
find_package(PNG QUIET)
set(found_image_libraries OFF)
if(JPEG_FOUND AND PNG_FOUND)
  set(found_image_libraries ON)
endif()

option(ORLOP_IMAGE_DECODER "Build ImageDecoder, which links libjpeg and libpng"
  ${found_image_libraries})
if(ORLOP_IMAGE_DECODER AND NOT found_image_libraries)
  message(FATAL_ERROR "libjpeg or libpng was not found. Install them (on Debian, libjpeg-dev and "
                      "libpng-dev), or pass -DORLOP_IMAGE_DECODER=OFF.")
endif()
