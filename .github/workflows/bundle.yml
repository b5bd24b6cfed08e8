# Builds the CPU bundle on each platform. The repository variable TORCH_CPU_INDEX names PyTorch's index of CPU
# builds, which Linux needs. The secret HDM_SIGN, if set, is the command that signs a Windows file.
name: Bundle
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Windows'
        run: |
          choco install nsis --no-progress
          echo "C:\Program Files (x86)\NSIS" >> "$GITHUB_PATH"
      - name: Build
        env:
          INDEX: ${{ runner.os == 'Linux' && vars.TORCH_CPU_INDEX || '' }}
          HDM_SIGN: ${{ runner.os == 'Windows' && secrets.HDM_SIGN || '' }}
        run: python packaging/build.py ${INDEX:+--torch-index "$INDEX"}
      - name: Run the demo from the bundle
        run: dist/hdm-desktop/hdm demo "$RUNNER_TEMP/demo" --no-window
      - name: Install and uninstall silently
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Process -Wait (Get-Item dist/*-setup.exe) /S
          & "$env:ProgramFiles\HDM Desktop\hdm.exe" doctor
          if ($LASTEXITCODE) { exit 1 }
          Start-Process -Wait "$env:ProgramFiles\HDM Desktop\uninstall.exe" /S
      - uses: actions/upload-artifact@v4
        with:
          name: hdm-desktop-${{ runner.os }}
          path: |
            dist/hdm-desktop-*
            dist/SHA256SUMS
