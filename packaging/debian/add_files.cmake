# CPack runs this on the staged tree. It adds what Debian's policy asks of a package.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${share}/doc/memest/changelog
  "memest (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
  "  * Package memest ${CPACK_PACKAGE_VERSION}.\n\n"
  " -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
execute_process(COMMAND gzip -9n doc/memest/changelog man/man1/memest.1
  WORKING_DIRECTORY ${share} COMMAND_ERROR_IS_FATAL ANY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${share}/lintian/overrides/memest
  COPYONLY NO_SOURCE_PERMISSIONS)
