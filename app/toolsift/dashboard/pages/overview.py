from toolsift.dashboard.pages.findings import show as show
