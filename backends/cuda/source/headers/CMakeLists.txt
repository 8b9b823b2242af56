# Embeds each header as text, for NVRTC.
file(GLOB headers CONFIGURE_DEPENDS *.cuh)
foreach(header IN LISTS headers)
    cmake_path(GET header STEM name)
    twinq_embed_file(twinq_objects header_${name} ${header})
endforeach()
