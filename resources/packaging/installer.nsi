; The Windows set-up program. installer.py gives FOLDER, LISTING, SETUP, VERSION and KILOBYTES.

; NSIS for Windows makes only 32-bit programs, and a 64-bit Wine runs only 64-bit ones.
!if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
    Target amd64-unicode
!else
    Target x86-unicode
!endif

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

!define TITLE "EM Workbench"
!define PROGRAM "$INSTDIR\${TITLE}.exe"
!define INSTALLED "$INSTDIR\runtime\installed.txt"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\em-workbench"
!define ENDING "Software\Classes\.emproject"
!define KIND "EMWorkbench.Project"

Name "${TITLE}"
OutFile "${SETUP}"
RequestExecutionLevel user
ManifestDPIAware true
InstallDir "$LOCALAPPDATA\Programs\${TITLE}"
InstallDirRegKey HKCU "${ENTRY}" InstallLocation
AllowSkipFiles off
ShowInstDetails nevershow
ShowUninstDetails nevershow
BrandingText "${TITLE} ${VERSION}"
VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${TITLE}"
VIAddVersionKey FileDescription "${TITLE} Setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright ""

!define MUI_ICON "..\icon.ico"
!define MUI_UNICON "..\icon.ico"
!define MUI_WELCOMEFINISHPAGE_BITMAP "welcome.bmp"
!define MUI_WELCOMEPAGE_TITLE "Install ${TITLE} ${VERSION}"
!define MUI_WELCOMEPAGE_TEXT "${TITLE} will be installed for you alone, in$\n$\n$INSTDIR$\n$\n\
    It needs no administrator and no network. An earlier version there is replaced; your \
    projects and settings stay."
!define MUI_FINISHPAGE_TITLE "${TITLE} is ready"
!define MUI_FINISHPAGE_TEXT "You will find it in the Start menu."
!define MUI_FINISHPAGE_RUN
!define MUI_FINISHPAGE_RUN_FUNCTION Start
!define MUI_UNCONFIRMPAGE_TEXT_TOP "${TITLE} will be removed. Your own files and settings stay."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows lets nobody write to a library that a running program has loaded.
!macro WaitUntilClosed
    ${DoWhile} ${FileExists} "$INSTDIR\runtime\python311.dll"
        ClearErrors
        FileOpen $0 "$INSTDIR\runtime\python311.dll" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "${TITLE} is running. \
                Save your work and close it, then choose Retry." /SD IDCANCEL IDCANCEL`
            SetErrorLevel 2
            Quit
        ${EndIf}
    ${Loop}
!macroend

; Only the listed files, and folders that are then empty: the user may have saved work among them.
!macro RemoveInstalled
    DetailPrint "Removing the installed files"
    SetDetailsPrint none
    ClearErrors
    FileOpen $0 "${INSTALLED}" r
    ${DoUntil} ${Errors}
        FileReadUTF16LE $0 $1
        ${If} $1 == ""
            ${Break}
        ${EndIf}
        StrCpy $1 $1 -2
        ${If} ${FileExists} "$INSTDIR\$1\*.*"
            RMDir "$INSTDIR\$1"
        ${Else}
            Delete "$INSTDIR\$1"
        ${EndIf}
        ClearErrors
    ${Loop}
    FileClose $0
    Delete "${INSTALLED}"
    SetDetailsPrint both
!macroend

!macro RefreshFileTypes
    System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
!macroend

Function .onInit
    ${IfNot} ${AtLeastWin10}
    ${OrIfNot} ${RunningX64}
        MessageBox MB_ICONSTOP "${TITLE} needs 64-bit Windows 10 or 11." /SD IDOK
        Abort
    ${EndIf}
FunctionEnd

Function Start
    SetOutPath "$DOCUMENTS"
    Exec '"${PROGRAM}"'
FunctionEnd

Section
    !insertmacro WaitUntilClosed
    !insertmacro RemoveInstalled

    ; The means to uninstall come first, in case the rest is interrupted.
    SetOutPath "$INSTDIR\runtime"
    File "${LISTING}"
    WriteUninstaller "$INSTDIR\Uninstall.exe"
    WriteRegStr HKCU "${ENTRY}" DisplayName "${TITLE}"
    WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${ENTRY}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${ENTRY}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\Uninstall.exe"'
    WriteRegStr HKCU "${ENTRY}" QuietUninstallString '"$INSTDIR\Uninstall.exe" /S'
    WriteRegDWORD HKCU "${ENTRY}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD HKCU "${ENTRY}" NoModify 1
    WriteRegDWORD HKCU "${ENTRY}" NoRepair 1

    DetailPrint "Copying files"
    SetDetailsPrint none
    SetOutPath "$INSTDIR"
    File /r "${FOLDER}\*"

    ; This becomes the folder that the shortcut starts in.
    SetOutPath "$DOCUMENTS"
    CreateShortcut "$SMPROGRAMS\${TITLE}.lnk" "${PROGRAM}"
    WriteRegStr HKCU "${ENDING}" "" "${KIND}"
    WriteRegStr HKCU "Software\Classes\${KIND}" "" "${TITLE} project"
    WriteRegStr HKCU "Software\Classes\${KIND}\DefaultIcon" "" "${PROGRAM},0"
    WriteRegStr HKCU "Software\Classes\${KIND}\shell\open\command" "" '"${PROGRAM}" "%1"'
    !insertmacro RefreshFileTypes
SectionEnd

Section Uninstall
    !insertmacro WaitUntilClosed
    !insertmacro RemoveInstalled
    Delete "$INSTDIR\Uninstall.exe"
    RMDir "$INSTDIR\runtime"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\${TITLE}.lnk"
    DeleteRegKey HKCU "${ENTRY}"
    DeleteRegKey HKCU "Software\Classes\${KIND}"
    ReadRegStr $0 HKCU "${ENDING}" ""
    ${If} $0 == "${KIND}"
        DeleteRegKey HKCU "${ENDING}"
    ${EndIf}
    !insertmacro RefreshFileTypes
SectionEnd
