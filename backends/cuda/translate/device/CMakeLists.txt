# Embeds each helper file as text. The translator pastes those that a shader needs before its code.
file(GLOB helpers CONFIGURE_DEPENDS *.cuh)
foreach(helper IN LISTS helpers)
    cmake_path(GET helper STEM name)
    twinq_embed_file(twinq_objects translate_${name} ${helper})
endforeach()
