foreach folder : ['wire', 'fuzz', 'config', 'metrics', 'mock', 'sim', 'security', 'core', 'producer', 'stress',
                  'kafka', 'examples', 'packaging', 'docs']
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
