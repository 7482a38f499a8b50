export { ConnectProvider } from './providers/ConnectProvider.tsx';
export { SettingsPage } from './SettingsPage.tsx';
