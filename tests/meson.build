foreach folder : ['wire', 'fuzz', 'config', 'metrics', 'mock', 'sim', 'security', 'sign_in', 'core', 'producer',
                  'registry', 'spool', 'stress', 'kafka', 'peers', 'examples', 'packaging', 'docs']
  subdir(folder)
endforeach
