# CPack runs this on the finished .deb. CPack counts a library's size again for each link to it, and
# takes the plugins for libraries, so the size and the library's entries are written here.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(tree ${CPACK_TOPLEVEL_DIRECTORY}/unpacked)
execute_process(COMMAND dpkg-deb --raw-extract ${CPACK_PACKAGE_FILES} ${tree} COMMAND_ERROR_IS_FATAL ANY)

# As dpkg-gencontrol counts: a file in whole KiB, and anything else as 1.
set(kib 0)
cmake_policy(SET CMP0009 NEW)
file(GLOB_RECURSE paths LIST_DIRECTORIES true ${tree}/usr/*)
foreach(path IN LISTS paths)
  set(bytes 1)
  if(NOT IS_SYMLINK ${path} AND NOT IS_DIRECTORY ${path})
    file(SIZE ${path} bytes)
  endif()
  math(EXPR kib "${kib} + (${bytes} + 1023) / 1024")
endforeach()
file(READ ${tree}/DEBIAN/control control)
string(REGEX REPLACE "Installed-Size: [0-9]+" "Installed-Size: ${kib}" control "${control}")
file(WRITE ${tree}/DEBIAN/control "${control}")

file(WRITE ${tree}/DEBIAN/shlibs
  "libmemest ${CPACK_PACKAGE_VERSION_MAJOR} memest (>= ${CPACK_PACKAGE_VERSION})\n")
# The trigger takes the place of CPack's scripts, which call ldconfig themselves.
file(REMOVE ${tree}/DEBIAN/postinst ${tree}/DEBIAN/postrm)
file(WRITE ${tree}/DEBIAN/triggers "activate-noawait ldconfig\n")

execute_process(COMMAND dpkg-deb --root-owner-group --build ${tree} ${CPACK_PACKAGE_FILES}
  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
