foreach folder : ['wire', 'fuzz', 'config', 'metrics', 'mock', 'sim', 'security', 'core', 'producer', 'stress',
                  'kafka', 'examples', 'packaging', 'docs']
  subdir(folder)
endforeach
