memest_part(hooks . USES memest_estimate memest_readers memest::plugin_api Boost::headers ${CMAKE_DL_LIBS})
