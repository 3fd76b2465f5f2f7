# rookscope_add_visualizers(<target> LAYOUTS <file or folder>...
#                           [NAME <name>] [OUTPUT_DIRECTORY <folder>] [CORE] [STD]
#                           [LIBRARIES <name>...] [EMBED] [LINT])
#
# Runs `rookscope gen` when <target> is built, and attaches the results to it. See docs/ides.md.
# Set ROOKSCOPE_EXECUTABLE if `rookscope` is not on PATH.

include_guard(GLOBAL)
cmake_policy(VERSION 3.20)

function(rookscope_add_visualizers target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CORE;STD;EMBED;LINT" "NAME;OUTPUT_DIRECTORY" "LAYOUTS;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT (arg_LAYOUTS OR arg_CORE OR arg_STD OR arg_LIBRARIES))
    message(FATAL_ERROR "Write rookscope_add_visualizers(${target} LAYOUTS <file>...)")
  endif()
  find_program(ROOKSCOPE_EXECUTABLE rookscope REQUIRED)

  if(NOT arg_NAME)
    set(arg_NAME "${target}")
  endif()
  string(MAKE_C_IDENTIFIER "${arg_NAME}" name)
  if(NOT arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY rookscope)
  endif()
  get_filename_component(folder "${arg_OUTPUT_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")

  set(layouts "")
  set(inputs "")
  foreach(layout IN LISTS arg_LAYOUTS)
    get_filename_component(layout "${layout}" ABSOLUTE)
    list(APPEND layouts "${layout}")
    if(IS_DIRECTORY "${layout}")
      file(GLOB_RECURSE layout CONFIGURE_DEPENDS "${layout}/*.layout" "${layout}/*.natvis")
    endif()
    list(APPEND inputs ${layout})
  endforeach()
  set(flags "")
  if(arg_CORE)
    list(APPEND flags --core)
  endif()
  if(arg_STD)
    list(APPEND flags --std)
  endif()
  foreach(library IN LISTS arg_LIBRARIES)
    list(APPEND flags "--library=${library}")
  endforeach()

  set(natvis "${folder}/${name}.natvis")
  set(gdb_script "${folder}/${name}_gdb.py")
  set(outputs "${natvis}" "${gdb_script}" "${folder}/${name}_lldb.py")
  list(REMOVE_ITEM inputs ${outputs})
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${ROOKSCOPE_EXECUTABLE}" gen ${layouts} ${flags} --name "${name}" -o "${folder}"
    DEPENDS ${inputs} "${ROOKSCOPE_EXECUTABLE}"
    COMMENT "Generating the debugger visualizers of ${target}"
    VERBATIM)
  add_custom_target(${name}_visualizers ALL DEPENDS ${outputs} SOURCES ${inputs})
  add_dependencies(${target} ${name}_visualizers)

  # A library that is not linked by itself hands the results to whatever links it.
  get_target_property(type ${target} TYPE)
  set(scope INTERFACE)
  if(type MATCHES "EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY")
    set(scope PRIVATE)
  endif()

  # As a source of the project, Visual Studio reloads it whenever it changes.
  target_sources(${target} ${scope} "$<BUILD_INTERFACE:${natvis}>")
  if(MSVC AND NOT CMAKE_GENERATOR MATCHES "Visual Studio")
    target_link_options(${target} ${scope} "$<BUILD_INTERFACE:/NATVIS:${natvis}>")
  endif()

  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    _rookscope_gdb_section(source "${name}" "${gdb_script}" ${arg_EMBED})
    target_sources(${target} ${scope} "$<BUILD_INTERFACE:${source}>")
  endif()

  if(arg_LINT)
    if(scope STREQUAL "INTERFACE" OR NOT layouts)
      message(FATAL_ERROR "LINT needs LAYOUTS, and a program or shared library to check them against")
    endif()
    add_test(NAME ${name}_layouts
             COMMAND "${ROOKSCOPE_EXECUTABLE}" lint ${layouts} --exe "$<TARGET_FILE:${target}>")
  endif()
endfunction()

# Writes a source file whose .debug_gdb_scripts section names the script, or holds it.
function(_rookscope_gdb_section result name script embed)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}_gdb_section.c")
  if("CXX" IN_LIST languages)
    string(APPEND source "pp")
  endif()

  # Quoted once for the assembler, then once for the compiler.
  string(REGEX REPLACE "([\\\"])" "\\\\\\1" path "${script}")
  if(embed)
    set(entry ".byte 4\n.ascii \"${name}_gdb.py\\n\"\n.incbin \"${path}\"\n.byte 0")
  else()
    set(entry ".byte 1\n.asciz \"${path}\"")
  endif()
  set(text ".pushsection .debug_gdb_scripts,\"MS\",%progbits,1\n${entry}\n.popsection\n")
  string(REGEX REPLACE "([\\\"])" "\\\\\\1" text "${text}")
  string(REPLACE "\n" "\\n" text "${text}")
  set(text "__asm__(\"${text}\");\n")

  if(embed)
    # Neither the build tool nor a compiler cache sees through .incbin, so the source carries a hash.
    set(stamp "${source}.cmake")
    file(GENERATE OUTPUT "${stamp}" CONTENT
      "file(SHA256 [==[${script}]==] hash)\nfile(WRITE [==[${source}]==] [==[${text}]==] \"typedef int rookscope_\${hash};\\n\")\n")
    add_custom_command(OUTPUT "${source}" COMMAND "${CMAKE_COMMAND}" -P "${stamp}"
                       DEPENDS "${script}" "${stamp}" VERBATIM)
    add_custom_target(${name}_gdb_section DEPENDS "${source}")
    add_dependencies(${name}_gdb_section ${name}_visualizers)
    add_dependencies(${target} ${name}_gdb_section)
  else()
    file(GENERATE OUTPUT "${source}" CONTENT "${text}")
  endif()
  set(${result} "${source}" PARENT_SCOPE)
endfunction()
