; The Windows installer, for all users. assemble.py compiles it, and signs it through HDM_SIGN.
; Silently: setup.exe /S [/D=FOLDER], and uninstall.exe /S. Projects, settings and models are never touched.
Unicode true
Name "HDM Desktop ${VERSION}"
OutFile "${OUT}"
Icon "${ICON}"
InstallDir "$PROGRAMFILES64\HDM Desktop"
RequestExecutionLevel admin
SetCompressor zlib
!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\HDM Desktop"

!ifdef SIGN
  !uninstfinalize `${SIGN} "%1"` = 0
!endif

Page directory
Page instfiles
UninstPage uninstConfirm
UninstPage instfiles

Section
  SetShellVarContext all
  SetRegView 64
  ; An older version's libraries must not mix with these.
  IfFileExists "$INSTDIR\hdm.exe" 0 +2
    RMDir /r "$INSTDIR\_internal"
  SetOutPath "$INSTDIR"
  File /r "${FOLDER}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\HDM Desktop.lnk" "$INSTDIR\hdm.exe"
  CreateShortcut "$SMPROGRAMS\HDM Desktop without plugins.lnk" "$INSTDIR\hdm.exe" "--safe-mode"
  WriteRegStr HKLM "${KEY}" DisplayName "HDM Desktop"
  WriteRegStr HKLM "${KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKLM "${KEY}" DisplayIcon "$INSTDIR\hdm.exe"
  WriteRegStr HKLM "${KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKLM "${KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
SectionEnd

Section Uninstall
  SetShellVarContext all
  SetRegView 64
  ; By name, since the folder that was chosen may hold other things.
  RMDir /r "$INSTDIR\_internal"
  Delete "$INSTDIR\hdm.exe"
  Delete "$INSTDIR\hdm.png"
  Delete "$INSTDIR\README.md"
  Delete "$INSTDIR\LICENSE"
  Delete "$INSTDIR\SHA256SUMS"
  Delete "$INSTDIR\THIRD-PARTY-LICENCES.txt"
  Delete "$INSTDIR\docs\*.md"
  Delete "$INSTDIR\docs\demo.png"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR\docs"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\HDM Desktop.lnk"
  Delete "$SMPROGRAMS\HDM Desktop without plugins.lnk"
  DeleteRegKey HKLM "${KEY}"
SectionEnd
