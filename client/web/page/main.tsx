import './page.css';
import { createRoot } from 'react-dom/client';
import { App } from './app.tsx';

// The cookie has the token now, and an address that is copied from here should not.
const url = new URL(location.href);
url.searchParams.delete('token');
history.replaceState(null, '', url);

const root = document.getElementById('page');
if (root) createRoot(root).render(<App />);
