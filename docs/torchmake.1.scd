torchmake(1)

; `make reference` fills in the options and the commands, and writes share/man/man1/torchmake.1.

# NAME

torchmake - build PyTorch and its extensions from source, and explain builds that failed

# SYNOPSIS

*torchmake* _COMMAND_ [_OPTIONS_]

# DESCRIPTION

torchmake drives a project's own build system. It stops early where the build would fail late, repairs what it safely
can, and proves that the result works.

*check*, *explain*, *plan*, *env* and *inspect* change nothing and use no network. *build* touches only its own outputs
and the one package, and asks before anything else. After an interruption, the same command resumes.

# OPTIONS

Every command takes these.

@OPTIONS@

# COMMANDS

@COMMANDS@

# EXIT STATUS

*0*
	No error found, or built and verified

*1*
	An error found, the build failed, no plan exists, consent is needed or the tree is locked

*2*
	Wrong usage or unreadable input

*75*
	Stopped at a time limit

*130*
	Interrupted

# ENVIRONMENT

PyTorch's variables keep their meaning: *USE\_CUDA*, *TORCH\_CUDA\_ARCH\_LIST*, *MAX\_JOBS*, *CC*, *CUDA\_HOME* and the
rest. A flag beats a variable, and a variable beats the settings.

*TORCHMAKE\_SETTINGS*
	The site's settings file, or *none* to ignore every file

*TORCHMAKE\_RECIPES*
	A file of further recipes

*NO\_COLOR*
	Turns colour off

# FILES

_torchmake.toml_
	Settings: in the project, in _~/.config/torchmake_ and in _/etc_

_build/.torchmake/_
	A tree's record, and _build.log_

_~/.cache/torchmake/_
	Fetched sources and toolchains

# SEE ALSO

*ccache*(1), *ninja*(1), and the manual in the source's _docs_ folder.
