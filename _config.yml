# The Jupyter Book settings that every report starts from. A report adds its title, and keeps its
# copy in notebooks/, where `jupyter-book build` can render it again.
author: ""
copyright: ""
only_build_toc_files: true

execute:
  execute_notebooks: "off" # papermill has run them

parse:
  myst_enable_extensions: [colon_fence, dollarmath] # not linkify or substitution, which act on plain text

latex:
  use_jupyterbook_latex: false

bibtex_bibfiles: [references.bib]

sphinx:
  config:
    # Jupyter Book's own list would load MathJax and thebe from the network.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_external_toc
      - sphinx_multitoc_numbering
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinxcontrib.bibtex
      - ihml.report.render.extension
    language: en
    smartquotes: false
    bibtex_reference_style: author_year
    numfig_format: {figure: Figure %s, table: Table %s, code-block: Listing %s, section: Section %s}
    html_secnumber_suffix: " "
    html_math_renderer: svg
    html_context: {default_mode: auto}
    html_copy_source: false
    html_use_index: false
    html_show_copyright: false
    html_theme_options:
      home_page_in_toc: true
      search_bar_text: Search this book
      toc_title: On this page
      navbar_persistent: []
      article_header_end: [search-button.html, theme-switcher.html, toggle-secondary-sidebar.html]
      footer_content_items: []
      use_download_button: false
      use_fullscreen_button: false
