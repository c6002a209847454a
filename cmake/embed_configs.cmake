# Writes OUTPUT, a C++ file that holds every file under FOLDER.
file(GLOB_RECURSE paths RELATIVE ${FOLDER} ${FOLDER}/*)
set(entries "")
foreach(path IN LISTS paths)
  file(READ ${FOLDER}/${path} text)
  string(APPEND entries "      {\"${path}\", R\"config(${text})config\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"readers/catalog.hpp\"

std::span<const memest::EmbeddedFile> memest::embedded_files() {
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
