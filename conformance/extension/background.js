// @ts-check
void chrome.sidePanel.setPanelBehavior({ openPanelOnActionClick: true });
