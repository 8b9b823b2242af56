twinq_embed_file(twinq_command report_style page.css)
