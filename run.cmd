@echo off
rem The Windows twin of ./run.
setlocal
set "python=python"
where py >nul 2>nul && set "python=py -3"
%python% "%~dp0resources\packaging\bootstrap.py" %*
exit /b %errorlevel%
