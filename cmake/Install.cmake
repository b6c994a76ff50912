# What `cmake --install` installs, and so what a wheel holds.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
endif()
install(TARGETS torchmake)
install(DIRECTORY share/ TYPE DATA)

if(NOT SKBUILD)
  install(FILES LICENSE DESTINATION share/doc/torchmake)
elseif(TORCHMAKE_RELEASE_ROOT)
  # The notices are of what the compiler and the linker read, so they are written after the build.
  target_link_options(torchmake PRIVATE -Wl,--dependency-file=linked.d)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${Python_EXECUTABLE}\"
    \"${PROJECT_SOURCE_DIR}/scripts/notices.py\" program \"${PROJECT_BINARY_DIR}\" \"${TORCHMAKE_RELEASE_ROOT}\"
    \"${SKBUILD_METADATA_DIR}/licenses/NOTICES.txt\")")
endif()
