# Writes OUTPUT, a C++ file that holds every file under FOLDER. Each text is an `sv` literal, since
# counting its letters would pass clang's limit on constant expressions.
file(GLOB_RECURSE paths RELATIVE ${FOLDER} ${FOLDER}/*)
set(entries "")
foreach(path IN LISTS paths)
  file(READ ${FOLDER}/${path} text)
  string(APPEND entries "      {\"${path}\", R\"config(${text})config\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"readers/catalog.hpp\"

std::span<const memest::EmbeddedFile> memest::embedded_files() {
  using namespace std::string_view_literals;
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
