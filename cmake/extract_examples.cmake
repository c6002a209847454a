# Writes each code block of PAGE whose first line names a file, as `// name.cpp`, into FOLDER.
file(READ ${PAGE} text)
while(text MATCHES "```[a-z]+\n((//|#) ([a-z0-9_-]+\\.[a-z]+)\n[^`]*)```(.*)")
  set(text "${CMAKE_MATCH_4}")
  file(WRITE ${FOLDER}/${CMAKE_MATCH_3} "${CMAKE_MATCH_1}")
endwhile()
